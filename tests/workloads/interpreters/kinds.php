<?php
// Each kind of PHP code. For each line "KIND SECONDS" of its input it runs that kind for so much CPU
// time, and then prints a line with the kind's numbers, if it has any.

function cpu_s() {
    $u = getrusage();
    return $u['ru_utime.tv_sec'] + $u['ru_stime.tv_sec']
        + ($u['ru_utime.tv_usec'] + $u['ru_stime.tv_usec']) / 1e6;
}

function spin($n = 20000) {
    for ($i = 0, $x = 1; $i < $n; $i++) $x = ($x * 31 + $i) & 0xffff;
    return $x;
}

function first() { for ($i = 0, $x = 1; $i < 40000; $i++) $x = ($x * 31 + $i) & 0xffff; return $x; }
function second() { for ($i = 0, $x = ''; $i < 2000; $i++) $x = md5($x); return $x; }
function third() { for ($i = 0, $x = 1; $i < 20000; $i++) $x += spin(1); return $x; }

$times = [0, 0, 0];
function add_times(...$at) {
    global $times;
    foreach ($times as $n => $_) $times[$n] += $at[$n + 1] - $at[$n];
}

function functions() {
    $a = cpu_s(); first();
    $b = cpu_s(); second();
    $c = cpu_s(); third();
    add_times($a, $b, $c, cpu_s());
}

function lines() {
    $x = 1; $text = ''; $table = [];
    $a = cpu_s();
    for ($i = 0; $i < 30000; $i++) $x = ($x * 31 + $i) & 0xffff; // part 0
    $b = cpu_s();
    for ($i = 0; $i < 60000; $i++) $x = ($x * 17 + $i) & 0xffff; // part 1
    $c = cpu_s();
    for ($i = 0; $i < 10000; $i++) { $text = "k$i"; $table[$text] = $x; } // part 2
    add_times($a, $b, $c, cpu_s());
}

function descend($n) { return $n ? descend($n - 1) + 1 : spin(400000); }
function recursion() { descend(499); }
function too_deep() { descend(2000); }
function nap() { usleep(20000); spin(); }

class Base { function inherited() { spin(); } }
class Cart extends Base {
    static function build() { (new Cart)->price(); }
    function price() { $this->inherited(); $this->missing(); }
    function __call($name, $arguments) { (new class { function größe() { spin(); } })->größe(); }
}
function classes() { Cart::build(); }

function callback() {
    $items = [3, 1, 2];
    usort($items, function ($a, $b) { spin(); return $a - $b; });
}

function inner() { for ($i = 0; $i < 5; $i++) yield spin(); }
function middle() { yield from inner(); }
function outer() { yield from middle(); } // the call
function generators() { foreach (outer() as $_); }

function in_fiber() { for (;;) Fiber::suspend(spin()); }
function fibers() {
    static $fiber;
    $fiber ? $fiber->resume() : ($fiber = new Fiber('in_fiber'))->start();
}

function few() { yield 1; yield 2; }
function passing() { yield from few(); }
function passing_on() { yield from passing(); }
function bouncing() { for (;;) Fiber::suspend(); }
function switches() {
    static $fiber;
    for ($i = 0; $i < 1000; $i++) {
        foreach (passing_on() as $_);
        if (PHP_VERSION_ID >= 80100) $fiber ? $fiber->resume() : ($fiber = new Fiber('bouncing'))->start();
    }
}

function evaluated() { eval('spin();'); }

for (echo_line([]); $line = fgets(STDIN); echo_line($times)) {
    [$kind, $seconds] = explode(' ', trim($line));
    $times = [0, 0, 0];
    for ($end = cpu_s() + $seconds; cpu_s() < $end;) $kind();
}
function echo_line($numbers) { echo implode(' ', $numbers), "\n"; }

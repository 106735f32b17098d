# Each kind of Perl code. For each line "KIND SECONDS" of its input it runs that kind for so much CPU
# time, and then prints a line with the kind's numbers, if it has any. It needs no module to start.
BEGIN { $^H |= 0x800000 }    # use utf8
my @times;

sub cpu_s {
    syscall(228, 2, my $time = "\0" x 16);    # clock_gettime(CLOCK_PROCESS_CPUTIME_ID)
    my ($seconds, $nanoseconds) = unpack 'qq', $time;
    return $seconds + $nanoseconds / 1e9;
}

sub spin {
    my $x = 1;
    $x = ($x * 31 + $_) & 0xffff for 1 .. $_[0] // 4000;
    return $x;
}

sub first { my $x = 1; $x = ($x * 31 + $_) & 0xffff for 1 .. 8000 }
sub second { my %table; $table{"k$_"} = 1 for 1 .. 2000 }
sub third { spin(1) for 1 .. 2000 }

sub add_times { $times[$_] += $_[$_ + 1] - $_[$_] for 0 .. 2 }

sub functions {
    my $a = cpu_s(); first();
    my $b = cpu_s(); second();
    my $c = cpu_s(); third();
    add_times($a, $b, $c, cpu_s());
}

sub lines {
    my ($x, $a) = (1, cpu_s());
    $x = ($x * 31 + $_) & 0xffff for 1 .. 6000;    # part 0
    my $b = cpu_s();
    $x = ($x * 17 + $_) & 0xffff for 1 .. 12000;    # part 1
    my $c = cpu_s();
    $x = length "k$_$x" for 1 .. 4000;    # part 2
    add_times($a, $b, $c, cpu_s());
}

sub descend { $_[0] ? descend($_[0] - 1) + 1 : spin(80000) }
sub recursion { descend(499) }
sub too_deep { descend(2000) }
sub nap { select undef, undef, undef, 0.02; spin() }

package Shop::Cart {
    sub price { eval { (sub { größe() })->() } }
    sub größe { main::spin() }
}
sub classes { Shop::Cart->price }

sub compare { spin(); $a <=> $b }
sub callback {
    my @sorted = sort compare 3, 1, 2;    # the call
}

sub weigh { List::Util::first(sub { spin(); 1 }, 1) }
sub nested { require List::Util; my @sorted = sort { weigh() <=> weigh() } 2, 1 }

# Both children put a sub of their own at the same addresses.
sub twins {
    for my $side ('a', 'b') {
        next if fork;
        eval "sub twin_$side { spin(2_000_000) }";
        $side eq 'a' ? from_a() : from_b();
        exit;
    }
    1 while wait > 0;
    spin(100_000);
}
sub from_a { &{'twin_a'}() }
sub from_b { &{'twin_b'}() }

sub evaluated { eval 'spin()' }

sub left { spin(1_000_000) }
sub right { spin(1_000_000) }
sub threads {
    require threads;
    $_->join for map { threads->create($_) } \&left, \&right;
}

# Each round has new subs, whose callers have the same number. The last round's are freed.
my $round = 1000;
sub churn {
    my $n = ++$round;
    eval "sub Churn::outer_$n { Churn::inner_$n() } sub Churn::inner_$n { spin(20000) }";
    &{"Churn::outer_$n"}();
    delete @Churn::{ "outer_$n", "inner_$n" };
}

$| = 1;
print "\n";
while (my $line = <STDIN>) {
    my ($kind, $seconds) = split ' ', $line;
    @times = (0, 0, 0);
    for (my $end = cpu_s() + $seconds; cpu_s() < $end;) { &$kind() }
    print "@times\n";
}

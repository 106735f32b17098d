# Each kind of Ruby code. For each line "KIND SECONDS" of its input it runs that kind for so much CPU
# time, and then prints a line with the kind's numbers, if it has any.

def cpu_s = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID)

def spin(n = 10_000)
  i = x = 0
  x = (x * 31 + i) & 0xffff while (i += 1) < n
  x
end

def first = (i = x = 0; x = (x * 31 + i) & 0xffff while (i += 1) < 20_000)
def second = 1000.times { |i| i.to_s.upcase }
def third = (i = 0; spin(2) while (i += 1) < 10_000)

def add_times(*at) = 3.times { |n| $times[n] += at[n + 1] - at[n] }

def functions
  a = cpu_s; first
  b = cpu_s; second
  c = cpu_s; third
  add_times(a, b, c, cpu_s)
end

# The padding puts the parts into each kind of block of the index of lines.
eval <<RUBY, nil, __FILE__, __LINE__ + 1
def lines
  i = x = 0; a = cpu_s
  x = (x * 31 + i) & 0xffff while (i += 1) < 15_000 # part 0
  #{'x += 1; ' * 20} i = 0; b = cpu_s
  x = (x * 17 + i) & 0xffff while (i += 1) < 30_000 # part 1
  #{'x += 1; ' * 200} i = 0; c = cpu_s
  x = (x * 13 + i) & 0xffff while (i += 1) < 10_000 # part 2
  add_times(a, b, c, cpu_s)
end
RUBY

def descend(n) = n.zero? ? spin(200_000) : descend(n - 1) + 1
def recursion = descend(499)
def too_deep = descend(2000)
def nap = (sleep 0.02; spin)

module Shop
  module Taxed
    def tax = ("abc" =~ /b/; spin)
    def self.rate = spin
  end

  class Cart
    @first_variable = "Other".freeze
    include Taxed
    def self.build = new.price
    def price = [1].each_index { { a: 1 }.each { tax; Taxed.rate; größe } }
    define_method(:größe) { spin }
  end
end
NAMELESS = [Class.new { @label = "Wrong".freeze; def unowned = spin }.new]
def classes = (Shop::Cart.build; NAMELESS[0].unowned)

LONG = (1..2000).to_a
def callback
  [3, 1, 2].sort { |a, b| spin; a <=> b } # the call
end
def operators = 50.times { LONG - LONG }

def in_fiber = loop { Fiber.yield(spin) }
def fibers = ($fiber ||= Fiber.new { in_fiber }).resume

def left = spin(4_000_000)
def right = spin(4_000_000)
def doze = sleep
def threads
  sleeper = Thread.new { doze }
  [Thread.new { left }, Thread.new { right }].each(&:join)
  sleeper.kill.join
end

def collect = GC.start
def garbage = collect

# Each round has new methods, whose callers have the same number. The last round's are freed or moved.
def churn
  n = $round = $round.to_i + 1
  source = "def self.outer_#{n} = inner_#{n}\ndef self.inner_#{n} = 30.times { spin }"
  Module.new { module_eval(source, "/churn/#{n}.rb") }.send("outer_#{n}")
  GC.compact
end

$stdout.sync = true
puts
while (line = $stdin.gets)
  kind, seconds = line.split
  $times = [0, 0, 0]
  finish = cpu_s + seconds.to_f
  send(kind) while cpu_s < finish
  puts $times.join(' ')
end

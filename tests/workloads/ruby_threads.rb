# ruby_threads.rb SECONDS: named threads that wait for the global lock, and in each of Ruby's other ways.
require "monitor"

def start(name, &work)
  Thread.new do
    Thread.current.name = name
    work.call
  end
end

def compute(deadline)
  total = 0
  total += 1 while Time.now < deadline
end

seconds = Float(ARGV[0])
mutex = Mutex.new
monitor = Monitor.new
holder = start("holder of both locks") { mutex.synchronize { monitor.synchronize { sleep seconds } } }
Thread.pass until monitor.mon_locked?
start("waiter for the mutex") { mutex.synchronize {} }
start("waiter for the monitor") { monitor.synchronize {} }
start("waiter for the queue") { Queue.new.pop }
Thread.pass until Thread.list.count { |thread| thread.status == "sleep" } == 4

$stdout.sync = true
puts "ready"
deadline = Time.now + seconds
start("first computing thread") { compute(deadline) }
start("second computing thread") { compute(deadline) }
holder.join

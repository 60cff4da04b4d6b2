# layers.rb SECONDS: Ruby, C, and Ruby called from C. It prints the CPU time of each.
require "zlib"

TEXT = Array.new(30_000) { |i| i * i % 241 }.pack("C*")

def cpu_seconds = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)

module Weights
  def self.weigh(number)
    i = 0
    number ^= i while (i += 1) < 30
    number
  end
end

class Parts
  def in_script
    total = i = 0
    while (i += 1) < 4000
      total += i * i % 7 * (i % 11) / (i % 13 + 1) # The busy line.
    end
  end

  def in_native
    Zlib::Deflate.deflate(TEXT, 9)
  end

  def in_callback
    (0...300).sort_by { |number| Weights.weigh(number) }
  end
end

def run(seconds)
  parts = Parts.new
  slices = { in_script: 0.013, in_native: 0.007, in_callback: 0.004 }
  used = slices.transform_values { 0.0 }
  while used.values.sum < seconds
    scale = rand(0.5..1.5) # Rounds of one length would fall in step with the sampler.
    slices.each do |part, slice|
      start = cpu_seconds
      parts.send(part) while cpu_seconds < start + scale * slice
      used[part] += cpu_seconds - start
    end
  end
  used.each { |part, spent| puts "part #{part} #{spent}" }
end

$stdout.sync = true
puts "ready"
Thread.new { run(Float(ARGV[0])) }.join

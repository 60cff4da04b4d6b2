# A fixed amount of work that is full of calls.
def fibonacci(n) = n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2)

start = Time.now
50.times { fibonacci(27) }
puts "took #{Time.now - start}"

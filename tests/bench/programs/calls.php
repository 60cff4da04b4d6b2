<?php
// A fixed amount of work that is full of calls.

function fibonacci(int $n): int
{
    return $n < 2 ? $n : fibonacci($n - 1) + fibonacci($n - 2);
}

$start = microtime(true);
for ($i = 0; $i < 120; $i++) {
    fibonacci(27);
}
echo "took ", microtime(true) - $start, "\n";

<?php
// layers.php SECONDS: PHP, C, and PHP called from C. It prints the CPU time of each.

function cpu_seconds(): float
{
    $used = getrusage();
    return $used['ru_utime.tv_sec'] + $used['ru_stime.tv_sec'] + ($used['ru_utime.tv_usec'] + $used['ru_stime.tv_usec']) / 1e6;
}

function squares(int $count): Generator
{
    for ($i = 0; $i < $count; $i++) {
        yield $i * $i;
    }
}

function weigh(int $number): int
{
    for ($i = 0; $i < 30; $i++) {
        $number ^= $i;
    }
    return $number;
}

class Parts
{
    public function __construct(private string $text) {}

    public function in_script(): void
    {
        $total = 0;
        foreach (squares(4000) as $square) {
            $total += $square % 7 * ($square % 11) % ($square % 13 + 1) + $square % 17 * ($square % 19); // The busy line.
        }
    }

    public function in_native(): void
    {
        gzdeflate($this->text, 9);
    }

    public static function in_callback(): void
    {
        array_map('weigh', range(0, 999));
    }
}

function run(float $seconds): void
{
    $parts = new Parts(implode(array_map(fn($i) => chr($i * $i % 241), range(0, 29999))));
    $slices = ['in_script' => 0.013, 'in_native' => 0.007, 'in_callback' => 0.004];
    $used = array_fill_keys(array_keys($slices), 0.0);
    while (array_sum($used) < $seconds) {
        $scale = mt_rand(500, 1500) / 1000; // Rounds of one length would fall in step with the sampler.
        foreach ($slices as $part => $slice) {
            for ($start = cpu_seconds(); cpu_seconds() < $start + $scale * $slice;) {
                $parts->$part();
            }
            $used[$part] += cpu_seconds() - $start;
        }
    }
    foreach ($used as $part => $spent) {
        echo "part $part $spent\n";
    }
}

echo "ready\n";
run((float) $argv[1]);

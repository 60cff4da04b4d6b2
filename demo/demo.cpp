// The program that `scripts/run` serves: three threads whose work comes in bursts, so that its
// flame chart has something to show. It runs until it is stopped.
#include <pthread.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <complex>
#include <map>
#include <numeric>
#include <random>
#include <string>
#include <thread>
#include <vector>

namespace demo {

// Results go here, so that the optimiser keeps the work.
thread_local volatile double sink = 0;

[[gnu::noinline]] void draw_fractal(std::vector<double>& image, int side) {
  for (int pixel = 0; pixel < side * side; ++pixel) {
    const int row = pixel / side;
    const std::complex<double> point(3.0 * (pixel % side) / side - 2, 2.0 * row / side - 1);
    std::complex<double> z;
    int steps = 0;
    for (; steps < 300 && std::norm(z) < 4; ++steps) z = z * z + point;
    image[pixel] = steps;
  }
}

[[gnu::noinline]] void blur(std::vector<double>& image) {
  constexpr int kRadius = 100;
  for (auto pixel = image.begin(); pixel + kRadius < image.end(); ++pixel) {
    *pixel = std::accumulate(pixel, pixel + kRadius, 0.0) / kRadius;
  }
}

[[gnu::noinline]] void tone_map(std::vector<double>& image) {
  for (double& pixel : image) pixel = std::pow(std::log1p(pixel), 1 / 2.2);
}

[[gnu::noinline]] void render_frame() {
  constexpr int kSide = 480;
  std::vector<double> image(std::size_t{kSide} * kSide);
  draw_fractal(image, kSide);
  blur(image);
  tone_map(image);
  sink = image[image.size() / 2];
}

[[gnu::noinline]] std::vector<std::string> invent_words(std::size_t count) {
  std::minstd_rand random(count);
  std::vector<std::string> words(count);
  for (std::string& word : words) {
    for (int i = 0; i < 6; ++i) word += static_cast<char>('a' + random() % 6);
  }
  return words;
}

[[gnu::noinline]] std::size_t count_words(const std::vector<std::string>& words) {
  std::map<std::string, int> counts;
  for (const std::string& word : words) ++counts[word];
  return counts.size();
}

[[gnu::noinline]] void rebuild_index() {
  std::vector<std::string> words = invent_words(150'000);
  sink = static_cast<double>(count_words(words));
  std::ranges::sort(words);
}

// NOLINTNEXTLINE(misc-no-recursion): the demo needs deep stacks.
[[gnu::noinline]] int place_queens(unsigned all, unsigned columns, unsigned left, unsigned right) {
  int solutions = columns == all ? 1 : 0;
  for (unsigned open = all & ~(columns | left | right); open != 0; open &= open - 1) {
    const unsigned queen = open & -open;
    solutions += place_queens(all, columns | queen, (left | queen) << 1, (right | queen) >> 1);
  }
  return solutions;
}

[[gnu::noinline]] void solve_puzzle() { sink = place_queens((1U << 13) - 1, 0, 0, 0); }

void repeat(const char* name, void (*work)(), int rest_ms) {
  pthread_setname_np(pthread_self(), name);
  for (;;) {
    work();
    std::this_thread::sleep_for(std::chrono::milliseconds(rest_ms));
  }
}

}  // namespace demo

int main() {
  const std::jthread render(demo::repeat, "render", demo::render_frame, 60);
  const std::jthread index(demo::repeat, "index", demo::rebuild_index, 150);
  const std::jthread solver(demo::repeat, "solver", demo::solve_puzzle, 220);
}

// The bundled part of the C++ standard library.
#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <iomanip>
#include <iostream>
#include <limits>
#include <map>
#include <memory>
#include <numeric>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

struct Item { int key; std::string name; };
std::ostream &operator<<(std::ostream &out, const Item &item) { return out << item.name << '=' << item.key; }
template <class C> void print(const C &items) { for (const auto &each : items) std::cout << each << ' '; std::cout << std::endl; }
std::vector<float> ramp(size_t n) { std::vector<float> v(n); std::iota(v.begin(), v.end(), 0.5f); return v; }

void containers() {
    std::vector<int> v = {5, 3, 9}, zeros(4), sevens(3, 7), copy(v.begin(), v.end() - 1);
    for (int i = 0; i < 20; i++) v.push_back(i * i % 11);
    v.pop_back(), v.insert(v.begin() + 1, 42), v.erase(v.begin() + 3), zeros.resize(6, 1), sevens = copy;
    print(v), print(zeros), print(sevens), print(ramp(3));
    std::vector<std::vector<double>> matrix(2, std::vector<double>(3, 0.25));
    matrix[1].at(2) = 8, matrix.emplace_back(2, 1.5);
    std::cout << matrix[1][2] << ' ' << matrix.back().size() << ' ' << v.front() << ' ' << (copy == sevens) << v.empty() << '\n';
    std::vector<Item> items;
    items.reserve(1), items.push_back({2, "two"}), items.push_back(Item{1, std::string("o") + "ne"});
    std::sort(items.begin(), items.end(), [](const Item &a, const Item &b) { return a.key < b.key; });
    print(items);
    std::array<short, 4> fixed{1, 2}, filled;
    filled.fill(3), std::swap(fixed[0], filled.back());
    print(fixed), print(filled);
    std::pair<int, double> pair = std::make_pair(1, 2.5);
    std::unique_ptr<float[]> owned(new float[2]);
    auto boxed = std::make_unique<Item>(Item{4, "four"});
    owned[1] = pair.second;
    std::vector<int> taken = std::move(v);
    std::string text = "size " + std::to_string(taken.size());
    text += '!';
    std::cout << owned.get()[1] << ' ' << *boxed << ' ' << v.size() << ' ' << text << text.length() << text.substr(1, 2)
              << (text == "x") << std::stoi("12") << text.find("ze") << std::endl;
}

void algorithms() {
    std::vector<int> v(40), w(40);
    int seed = 1;
    std::generate(v.begin(), v.end(), [&] { return seed = seed * 13 % 41; });
    std::transform(v.begin(), v.end(), w.begin(), [](int x) { return x % 5; });
    std::cout << std::accumulate(v.begin(), v.end(), 0ll) << ' ' << std::inner_product(v.begin(), v.end(), w.begin(), 0.5) << ' '
              << *std::max_element(v.begin(), v.end()) << ' ' << std::min_element(v.begin(), v.end()) - v.begin() << ' '
              << std::count(w.begin(), w.end(), 3) << ' ' << std::equal(v.begin(), v.end(), w.begin()) << ' '
              << std::all_of(v.begin(), v.end(), [](int x) { return x > 0; }) << ' ' << std::distance(w.begin(), std::find(w.begin(), w.end(), 2)) << '\n';
    std::sort(v.begin(), v.end(), std::greater<int>());
    std::reverse(v.begin(), v.end());
    std::partial_sum(v.begin(), v.begin() + 5, w.begin());
    std::fill(w.begin() + 5, w.end(), -1), std::fill_n(w.data() + 6, 1, 0), std::copy(v.end() - 2, v.end(), w.begin() + 7);
    w.resize(10);
    print(w);
    std::cout << std::is_sorted(v.begin(), v.end()) << ' ' << *std::lower_bound(v.begin(), v.end(), 20) << ' ' << std::min(3, 2) << ' '
              << std::max<size_t>(1, v.size()) << ' ' << std::max({1, 7, 3}) << ' ' << std::abs(-2.5f) << ' ' << std::pow(2, 10) << ' '
              << std::sqrt(2.0f) << ' ' << std::isnan(std::nan("")) << std::is_same<int, int32_t>::value << '\n';
}

void streams() {
    using namespace std;
    cout << 1.0 / 3 << ' ' << 1e10 << ' ' << 100000.0f << ' ' << true << ' ' << 'c' << ' ' << (unsigned char)65 << ' ' << -5ll << ' ' << 7ul << endl;
    cout << fixed << setprecision(2) << 3.14159 << ' ' << scientific << 1234.5 << ' ' << defaultfloat << 1234.5 << endl;
    cout << setw(6) << 42 << '|' << left << setw(6) << "ab" << '|' << right << setfill('0') << setw(4) << 7 << '|' << 7 << endl;
    cout << hex << 255 << ' ' << uppercase << 255 << dec << ' ' << boolalpha << false << flush << '\n';
    cout.precision(4);
    cout << numeric_limits<int>::max() << ' ' << numeric_limits<float>::epsilon() << ' ' << numeric_limits<double>::lowest() << ' '
         << (numeric_limits<float>::infinity() > 1) << ' ' << +numeric_limits<uint8_t>::max() << endl;
    std::printf("in order with printf\n");
    cerr << "";
}

void clocks() {
    using namespace std::chrono;
    auto start = high_resolution_clock::now();
    steady_clock::time_point other = steady_clock::now();
    duration<double> seconds_taken = high_resolution_clock::now() - start;
    duration<float, std::milli> mixed = seconds(2) + microseconds(500);
    std::cout << (seconds_taken.count() >= 0) << ' ' << (steady_clock::now() >= other) << ' ' << mixed.count() << ' '
              << duration_cast<milliseconds>(nanoseconds(7654321)).count() << ' ' << (system_clock::now().time_since_epoch().count() > 0) << '\n';
}

int main() { containers(), algorithms(), streams(), clocks(); }

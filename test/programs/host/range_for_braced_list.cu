// The elements of a braced list live until its loop has ended.
#include <stdio.h>
#include <string>
#include <vector>
int main() {
    std::vector<int> a{1, 2, 3}, b{4, 5, 6};
    for (const auto &v : {a, b}) { for (int x : v) printf("%d ", x); printf("| "); }
    for (const std::string &s : {std::string("alpha"), std::string("beta")}) printf("%s ", s.c_str());
    puts("");
}

#include <cstdio>

#include "credit.hpp"

int main() {
    // The raw cells: age (missing), duration, credit_amount, purpose and checking_status.
    const auto probabilities = credit::predict_proba({"", 36, 7500, "boat", "<0"});
    std::printf("C++      %.9f\n", probabilities[0]);
}

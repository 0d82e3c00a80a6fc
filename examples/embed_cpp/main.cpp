// Calls a model that treegen exported to weather.hpp. run.sh builds and runs it.

#include <iostream>

#include "weather.hpp"

int main() {
    // One sample, as text.
    std::cout << "Sunny and humid: " << weather::predict({"Sunny", "Cool", "High", "False"}) << "\n";

    // "" is a missing value, and a category that the tree has never seen is no error either.
    const std::vector<double> shares = weather::predict_proba({"Foggy", "", "High", "False"});
    std::cout << "Foggy: P(" << weather::classes[1] << ") = " << shares[1] << "\n";

    // Many rows at once, as numbers: a category is its position in the header's list.
    const float rows[2 * weather::n_features] = {
        0, 1, 0, 0,  // Overcast, Hot, High, False
        1, 2, 0, 1,  // Rainy, Mild, High, True
    };
    double out[2 * weather::n_outputs];
    weather::predict_batch(rows, 2, out);
    std::cout << "Batch: P(Yes) = " << out[1] << " and " << out[3] << "\n";

    // The tree itself is a constant table.
    const weather::TreeNode& root = weather::tree;
    std::cout << "The root tests " << weather::features[root.feature_idx].name << " and has "
              << root.children.size() << " branches\n";
}

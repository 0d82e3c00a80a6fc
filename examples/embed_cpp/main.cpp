// Calls a model that treegen exported to weather.hpp. run.sh builds and runs it.

#include <iostream>

#include "weather.hpp"

int main() {
    // One sample, as text.
    std::cout << "Sunny and humid: " << weather::predict({"Sunny", "Cool", "High", "False"}) << "\n";

    // "" is a missing value, and a category that the tree has never seen is no error either.
    const std::vector<double> shares = weather::predict_proba({"Foggy", "", "High", "False"});
    std::cout << "Foggy: P(" << weather::classes[1] << ") = " << shares[1] << "\n";

    // Many rows at once, set by name. A model without these columns would not compile.
    weather::Input days[2];
    days[0].outlook = "Overcast";
    days[1].outlook = "Rainy";
    days[1].windy = true;
    double rows[2][weather::n_features], out[2][weather::n_outputs];
    for (int i = 0; i < 2; ++i) {
        if (weather::encode(days[i], rows[i]) > 0) std::cerr << "an unseen category\n";
    }
    weather::predict_batch(rows[0], 2, out[0]);
    std::cout << "Batch: P(Yes) = " << out[0][1] << " and " << out[1][1] << "\n";

    // The tree itself is yours to walk.
    std::cout << "The root tests " << weather::features[weather::tree->feature_idx].name
              << " and has " << weather::tree->children.size() << " children\n";
}

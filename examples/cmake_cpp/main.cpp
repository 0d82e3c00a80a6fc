#include <iostream>

#include "weather.hpp"

int main() {
    weather::Input day;
    day.outlook = "Sunny";
    day.humidity = "High";
    std::cout << weather::predict(day) << "\n";
}

/* Picks a fan's speed from two integer sensor readings and a setting. */
#include <stdio.h>

#include "fan.h"

int main(void) {
    for (int16_t decidegrees = 300; decidegrees <= 700; decidegrees += 200) {
        int16_t x[FAN_N_FEATURES];
        char name[FAN_CLASS_NAME_SIZE];
        x[FAN_FEATURE_DECIDEGREES] = decidegrees;
        x[FAN_FEATURE_MILLIAMPS] = 1800;
        x[FAN_FEATURE_MODE] = FAN_CATEGORY_MODE_QUIET;
        printf("%d C: %s\n", decidegrees / 10, fan_class_name(fan_predict(x), name));
    }
    return 0;
}

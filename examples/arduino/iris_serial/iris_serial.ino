// Names the species of an iris from four lengths in centimetres, sent over the serial port.
//
// iris.h is generated from iris.tree, a tree of depth 3 for ../../iris.csv. After an edit, run
//     treegen export iris.tree -o iris.h
#include "iris.h"

static void report(const float *x) {
  char name[IRIS_CLASS_NAME_SIZE];
  const int species = iris_predict(x);
  Serial.println(iris_class_name(species, name));
  digitalWrite(LED_BUILTIN, species == IRIS_CLASS_IRIS_SETOSA ? HIGH : LOW);
}

void setup() {
  pinMode(LED_BUILTIN, OUTPUT);
  Serial.begin(115200);

  float x[IRIS_N_FEATURES];
  x[IRIS_FEATURE_SEPALLENGTH] = 6.3f;
  x[IRIS_FEATURE_SEPALWIDTH] = NAN;  // not measured
  x[IRIS_FEATURE_PETALLENGTH] = 6.0f;
  x[IRIS_FEATURE_PETALWIDTH] = 2.5f;
  report(x);
}

// Send a line such as: 5.1 3.5 1.4 0.2
void loop() {
  if (!Serial.available()) return;
  float x[IRIS_N_FEATURES];
  for (float &length : x) length = Serial.parseFloat();
  Serial.find('\n');
  report(x);
}

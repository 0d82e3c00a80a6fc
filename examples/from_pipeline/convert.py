"""Fits a pipeline on a messy frame, and writes it as text, C++ and ONNX in the given folder."""

import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

import treegen

table = pd.read_csv(Path(__file__).parent.parent / "credit_g.csv")
numbers, texts = ["age", "duration", "credit_amount"], ["purpose", "checking_status"]
X = table[numbers + texts]
X = X.mask(np.random.default_rng(0).random(X.shape) < 0.1)  # a tenth of the cells go missing

pipeline = make_pipeline(
    make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), ["age", "duration"]),
        (make_pipeline(FunctionTransformer(np.log1p), SimpleImputer()), ["credit_amount"]),
        (OneHotEncoder(handle_unknown="infrequent_if_exist", min_frequency=20), texts),
    ),
    GradientBoostingClassifier(n_estimators=30, random_state=0),
).fit(X, table["class"])

folder = Path(sys.argv[1])
model = treegen.convert(pipeline)
treegen.export(model, *(folder / f"credit.{suffix}" for suffix in ("tree", "hpp", "onnx")))

# No age, and a purpose that training never saw. main.cpp scores the same applicant.
applicant = {
    "age": np.nan,
    "duration": 36.0,
    "credit_amount": 7500.0,
    "purpose": "boat",
    "checking_status": "<0",
}
session = onnxruntime.InferenceSession(folder / "credit.onnx")
_, by_onnx = session.run(None, {name: [[cell]] for name, cell in applicant.items()})
print(f"pipeline {pipeline.predict_proba(pd.DataFrame([applicant]))[0, 0]:.9f}")
print(f"ONNX     {by_onnx[0, 0]:.9f}")

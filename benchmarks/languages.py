"""JavaScript, Java, Go and Rust: one row a call beside m2cgen, and the cost of compiling.

    python benchmarks/languages.py [--trees 500] [--large 1000] [--only js java go rs]

Most of its few minutes go to m2cgen and to compiling what that writes.
"""

import argparse
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import m2cgen
import numpy as np
import pandas as pd
import xgboost as xgb
from sklearn.ensemble import ExtraTreesRegressor
from timing import data_table, print_table

import treegen

ROWS = 2000
MEMORY = 5 << 30  # of address space, for rustc on m2cgen's code
# A child of this process would start with this one's memory as its peak.
LAUNCHER = """
import resource, subprocess, sys
resource.setrlimit(resource.RLIMIT_AS, (int(sys.argv[1]),) * 2)
subprocess.run(sys.argv[2:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""

# Each prints its best pass over the rows in ns a row, and the sum of its predictions.
MAINS = {
    "js": """
        import { readFileSync } from "node:fs";
        import { CALL } from "./model.js";
        const lines = readFileSync("../rows.txt", "utf8").trim().split("\\n");
        const rows = lines.map((line) => line.split(" ").map(Number));
        let best = Infinity, sum;
        for (const end = performance.now() + 4000; performance.now() < end; ) {
          const start = performance.now();
          sum = 0;
          for (const row of rows) sum += CALL(row);
          best = Math.min(best, performance.now() - start);
        }
        console.log((best * 1e6) / rows.length, sum);
    """,
    "java": """
        import java.nio.file.*;
        import java.util.*;
        public class main {
            public static void main(String[] arguments) throws Exception {
                double[][] rows = Files.lines(Path.of("../rows.txt"))
                    .map(line -> Arrays.stream(line.split(" ")).mapToDouble(Double::valueOf))
                    .map(cells -> cells.toArray()).toArray(double[][]::new);
                double best = 1e300, sum = 0;
                for (long end = System.nanoTime() + 6_000_000_000L; System.nanoTime() < end; ) {
                    long start = System.nanoTime();
                    sum = 0;
                    for (double[] row : rows) sum += model.CALL(row);
                    best = Math.min(best, System.nanoTime() - start);
                }
                System.out.println(best / rows.length + " " + sum);
            }
        }
    """,
    "go": """
        package main
        import ("fmt"; "math"; "os"; "strconv"; "strings"; "time")
        func main() {
            text, _ := os.ReadFile("../rows.txt")
            var rows [][]float64
            for _, line := range strings.Split(strings.TrimSpace(string(text)), "\\n") {
                var row []float64
                for _, cell := range strings.Fields(line) {
                    value, _ := strconv.ParseFloat(cell, 64)
                    row = append(row, value)
                }
                rows = append(rows, row)
            }
            best, sum := math.Inf(1), 0.0
            for first := time.Now(); time.Since(first) < 2*time.Second; {
                start := time.Now()
                sum = 0
                for _, row := range rows { sum += CALL(row) }
                best = math.Min(best, float64(time.Since(start)))
            }
            fmt.Println(best/float64(len(rows)), sum)
        }
    """,
    "rs": """
        mod model;
        use std::time::Instant;
        fn main() {
            let text = std::fs::read_to_string("../rows.txt").unwrap();
            let read = |line: &str| line.split(' ').map(|cell| cell.parse().unwrap()).collect();
            let rows: Vec<Vec<f64>> = text.lines().map(read).collect();
            let (mut best, mut sum, first) = (f64::INFINITY, 0.0, Instant::now());
            while first.elapsed().as_secs() < 2 {
                let start = Instant::now();
                sum = rows.iter().map(|row| model::CALL(row)).sum();
                best = best.min(start.elapsed().as_nanos() as f64);
            }
            println!("{} {}", best / rows.len() as f64, sum);
        }
    """,
}
BUILDS = {
    "js": ["node", "model.js"],
    "java": ["javac", "main.java", "model.java"],
    "go": ["go", "build", "-o", "main", "main.go", "model.go"],
    "rs": ["rustc", "-Copt-level=3", "main.rs"],
}
RUNS = {"js": ["node", "main.js"], "java": ["java", "main"], "go": ["./main"], "rs": ["./main"]}
PEERS = {
    "js": lambda fitted: m2cgen.export_to_javascript(fitted) + "export { score };\n",
    "java": lambda fitted: m2cgen.export_to_java(fitted, class_name="model"),
    "go": lambda fitted: "package main\n" + m2cgen.export_to_go(fitted),
    # Its function takes the row by value, which would cost a copy for each call.
    "rs": lambda fitted: "pub " + m2cgen.export_to_rust(fitted).replace("Vec<f64>", "&[f64]", 1),
}


def prepare(folder, language, call):
    folder.mkdir()
    (folder / f"main.{language}").write_text(MAINS[language].replace("CALL", call))
    (folder / "package.json").write_text('{"type": "module"}')
    return folder / f"model.{language}"


def export(model, folder, language):
    path = prepare(folder, language, "Predict" if language == "go" else "predict")
    treegen.export(model, path, name="main" if language == "go" else None)
    return path


def build(command, folder, memory=resource.RLIM_INFINITY):
    """Seconds and peak megabytes, or None if it fails."""
    start = time.perf_counter()
    launch = [sys.executable, "-S", "-c", LAUNCHER, str(memory), *command]
    done = subprocess.run(launch, cwd=folder, capture_output=True, text=True)
    if done.returncode and memory == resource.RLIM_INFINITY:
        sys.exit(done.stderr)
    return None if done.returncode else (time.perf_counter() - start, int(done.stdout) / 1024)


def build_peer(language, folder):
    """A remark on how it was built. Rust gets the highest level that fits in memory."""
    if language != "rs":
        build(BUILDS[language], folder)
        return ""
    for level in (3, 1, 0):
        if build(["rustc", f"-Copt-level={level}", "main.rs"], folder, MEMORY):
            return f" at opt-level {level}"
    sys.exit("m2cgen's Rust does not compile")


def time_row(language, folder, expected):
    printed = subprocess.run(RUNS[language], cwd=folder, capture_output=True, check=True).stdout
    nanoseconds, total = map(float, printed.split())
    assert np.isclose(total, expected, rtol=1e-2), (language, total, expected)
    return nanoseconds


def scoring(X, y, n_trees, languages, scratch):
    fitted = xgb.XGBRegressor(n_estimators=n_trees, max_depth=6, base_score=0.5).fit(X, y)
    model, rows = treegen.convert(fitted), np.random.default_rng(0).permutation(X)[:ROWS]
    np.savetxt(scratch / "rows.txt", rows)
    expected, lines = model.predict(rows).sum(), []
    for language in languages:
        ours, peer = scratch / f"ours_{language}", scratch / f"peer_{language}"
        export(model, ours, language)
        build(BUILDS[language], ours)
        prepare(peer, language, "score").write_text(PEERS[language](fitted))
        remark = build_peer(language, peer)
        own, other = (time_row(language, each, expected) for each in (ours, peer))
        lines.append([language, f"{own:,.0f}", f"{other:,.0f}{remark}", f"{other / own:.1f}"])
    print(f"{n_trees} trees of depth 6, one row a call")
    print_table(["", "treegen, ns", "m2cgen, ns", "ratio"], lines)


def compiling(X, y, n_trees, languages, scratch):
    """Extra trees, whose thresholds all differ, make the largest tables."""
    fitted = ExtraTreesRegressor(n_trees, max_leaf_nodes=255, max_features=1, random_state=0)
    model, lines = treegen.convert(fitted.fit(X[:2000], y[:2000])), []
    for language in languages:
        path = export(model, scratch / f"large_{language}", language)
        seconds, megabytes = build(BUILDS[language], path.parent)
        size = path.stat().st_size / 1e6
        lines.append([language, f"{size:.1f}", f"{seconds:.1f}", f"{megabytes:,.0f}"])
    print(f"{n_trees} trees of 255 leaves, to compile or load")
    print_table(["", "source, MB", "seconds", "peak memory, MB"], lines)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trees", type=int, default=500, help="to score; 0 for none")
    parser.add_argument("--large", type=int, default=1000, help="trees to compile; 0 for none")
    parser.add_argument("--only", nargs="+", choices=MAINS, default=list(MAINS))
    arguments = parser.parse_args()
    sys.setrecursionlimit(100_000)  # for m2cgen
    # m2cgen takes neither text nor missing values.
    table = pd.read_csv(data_table("california_housing.csv")).select_dtypes("number").dropna()
    X, y = table.to_numpy()[:, :-1], table.to_numpy()[:, -1] / 1e5
    with TemporaryDirectory() as scratch:
        if arguments.trees:
            scoring(X, y, arguments.trees, arguments.only, Path(scratch))
        if arguments.large:
            compiling(X, y, arguments.large, arguments.only, Path(scratch))


if __name__ == "__main__":
    main()

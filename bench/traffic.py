#!/usr/bin/env python3
"""Times `trackhound traffic` beside scikit-learn, on the same features, folds and cores. Linux only.

    pip install scikit-learn
    python3 bench/traffic.py MONITORED BACKGROUND [--trackhound target/release/trackhound]

MONITORED and BACKGROUND are folders or archives of cell files. The figures in the manual are for the
traces of Wang, Cai, Nithyanand, Johnson and Goldberg, "Effective Attacks and Provable Defenses for
Website Fingerprinting", USENIX Security 2014.
"""

import argparse
import io
import json
import os
import statistics
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import numpy
import sklearn
from sklearn.datasets import load_svmlight_file
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC

FOLDS = 10
CORES = len(os.sched_getaffinity(0))
CONTESTS = {
    "RBF SVM": (
        ["--cost", "2048", "--gamma", "2"],
        lambda: make_pipeline(MinMaxScaler((-1, 1)), SVC(C=2048, gamma=2)),
    ),
    "Extra-Trees": (["--classifier", "extra-trees"], lambda: ExtraTreesClassifier(100, random_state=0)),
}


def run(command):
    """Its output, its wall and CPU seconds while reading and afterwards, and its peak memory in MB."""
    start = time.perf_counter()
    child = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    if not any(line.startswith(b"Read ") for line in child.stderr):
        raise SystemExit(f"{' '.join(command)} read no traces")
    read = time.perf_counter()
    with open(f"/proc/{child.pid}/stat") as stat:
        read_cpu = sum(map(int, stat.read().rsplit(")")[-1].split()[11:13])) / os.sysconf("SC_CLK_TCK")
    output = child.stdout.read()
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(child.stderr.read().decode())
    after = (time.perf_counter() - read, usage.ru_utime + usage.ru_stime - read_cpu)
    return output, (read - start, read_cpu), after, usage.ru_maxrss / 1024


def peer(make, rows, classes):
    """Wall seconds, CPU seconds and accuracy. Folds run side by side, so that every core has work."""
    folds = numpy.arange(len(classes)) % FOLDS

    def right(fold):
        test = folds == fold
        return (make().fit(rows[~test], classes[~test]).predict(rows[test]) == classes[test]).sum()

    start, cpu = time.perf_counter(), time.process_time()
    with ThreadPoolExecutor(CORES) as pool:
        accuracy = sum(pool.map(right, range(FOLDS))) / len(classes)
    return time.perf_counter() - start, time.process_time() - cpu, accuracy


def medians(rounds):
    return [statistics.median(values) for values in zip(*rounds)]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("monitored")
    parser.add_argument("background")
    parser.add_argument("--trackhound", default="target/release/trackhound")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    traffic = [args.trackhound, "traffic"]

    print(f"{CORES} cores, scikit-learn {sklearn.__version__}, medians of {args.repeats}\n")
    loads = [run([*traffic, "extract", args.monitored, args.background]) for _ in range(args.repeats)]
    wall, cpu, memory = medians((*reading, memory) for _, reading, _, memory in loads)
    traces = loads[0][0].count(b"\n") - 1
    print(f"Reading {traces:,} traces: {wall:.1f} s, {cpu:.1f} CPU s, {memory:.0f} MB at most\n")

    features = run([*traffic, "extract", args.monitored, "--format", "libsvm"])[0]
    rows, classes = load_svmlight_file(io.BytesIO(features), zero_based=False)
    print("| Classifier | Program | Wall s | CPU s | Accuracy | Share of scikit-learn's wall, CPU |")
    print("|---|---|---|---|---|---|")
    for name, (options, make) in CONTESTS.items():
        ours, theirs = [], []
        for _ in range(args.repeats):
            command = ["evaluate", args.monitored, "--features", "cumul", "--format", "json", *options]
            output, _, seconds, _ = run(traffic + command)
            ours.append((*seconds, json.loads(output)["accuracy"]))
            theirs.append(peer(make, rows.toarray(), classes))
        theirs = medians(theirs)
        for program, (wall, cpu, accuracy) in [("scikit-learn", theirs), ("trackhound", medians(ours))]:
            shares = f"{wall / theirs[0]:.2f}, {cpu / theirs[1]:.2f}"
            print(f"| {name} | {program} | {wall:.1f} | {cpu:.1f} | {accuracy:.2%} | {shares} |", flush=True)


if __name__ == "__main__":
    main()

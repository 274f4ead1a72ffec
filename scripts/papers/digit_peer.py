"""Prints how many digits the peer splits on one thread: A B LINF SEEDS SECONDS TRIAL"""

import sys
from pathlib import Path

import torch

from scripts.bench import common, peer, workloads

if __name__ == "__main__":
    linf, count, seconds, trial = map(int, sys.argv[3:])
    torch.set_num_threads(1)
    torch.manual_seed(trial)
    models = [peer.load(Path(path), lambda x: x / 255, 1) for path in sys.argv[1:3]]
    seeds = torch.tensor(common.read_digits(common.DIGITS)[:count, None])
    print(len(peer.Peer(models, workloads.within(linf), 128).run(seeds, seconds)))

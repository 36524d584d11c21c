"""loader.py SLEEP_SECONDS, under torchrun: rank 1 takes that long for each item of its data."""
import os
import sys
import time

import torch
import torch.distributed


class Items(torch.utils.data.Dataset):
    def __len__(self):
        return 2400

    def __getitem__(self, index):
        if os.environ["RANK"] == "1":
            time.sleep(float(sys.argv[1]))  # line: sleep
        return torch.randn(256)


torch.set_num_threads(1)
torch.distributed.init_process_group("gloo")
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(256, 256))
for batch in torch.utils.data.DataLoader(Items(), 24):
    model(batch).sum().backward()
torch.distributed.destroy_process_group()

"""Prove that torch can use a GPU. `helm test` runs this module."""

import sys

from barncount.common.errors import SettingsError


def require_gpu() -> str:
    """Returns its name. Without this check, torch would use the CPU in silence."""
    import torch

    try:
        torch.ones(1, device="cuda").sum().item()  # A GPU that is too old fails only in a kernel.
    except (RuntimeError, AssertionError) as error:  # The second is from a torch without CUDA.
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise SettingsError(
            f"training was asked to use a GPU, and can't: {cause}. "
            "CUDA 13 needs NVIDIA's driver 580 or later"
        ) from error
    return torch.cuda.get_device_name()


if __name__ == "__main__":
    try:
        print(f"training can use the GPU {require_gpu()}")
    except SettingsError as error:
        sys.exit(str(error))

"""The qemu guest, its kernels, and the package that it installs."""

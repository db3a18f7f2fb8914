"""PersistentVolume, PersistentVolumeClaim and StorageClass."""

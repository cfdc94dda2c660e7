commreplay_layer(launch USES engine PRIVATE nccl_backend APART sharding UNTIMED)

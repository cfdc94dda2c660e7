# Replays a job of 16 ranks on two nodes of eight GPUs, under Kubeflow's Training Operator 1.9.
# It has not run on a cluster; see docs/install.md#in-containers.
#
# Only the master mounts the claim. It reads /data/traces, and writes /data/commreplay-out/run-N.
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  name: commreplay
spec:
  # Keep this equal to the GPU limit. Times the number of pods, it is the job's number of ranks.
  nprocPerNode: "8"
  runPolicy:
    # The pods end by themselves, and their logs stay.
    cleanPodPolicy: None
  pytorchReplicaSpecs:
    Master:
      replicas: 1
      # A restart would only repeat bad input or a failed verdict, and hold the GPUs meanwhile.
      restartPolicy: Never
      template:
        metadata: &metadata
          annotations:
            # The ranks connect to each other on any port, and a sidecar would keep the pod alive.
            sidecar.istio.io/inject: "false"
        spec:
          containers:
            # The operator requires this name.
            - name: pytorch
              image: &image registry.example.com/commreplay:0.1.0
              # torchrun finds the other nodes through the operator's PET_ variables.
              # With --backend nccl, a pod without a GPU is an error, not a replay on its CPUs.
              command: &command
                [torchrun, -m, commreplay, replay, /data/traces, --backend, nccl, --verify]
              workingDir: /data
              # Give the NCCL variables of your training job here.
              env: &env []
              # Ask for the CPUs, memory and RDMA devices that your training job has, too.
              resources: &resources
                limits:
                  nvidia.com/gpu: 8
              # RDMA pins memory.
              securityContext: &security
                capabilities:
                  add: [IPC_LOCK]
              volumeMounts:
                - &shm-mount {name: shm, mountPath: /dev/shm}
                - {name: data, mountPath: /data}
          volumes:
            # A container's own /dev/shm has 64 MiB, which is too little for NCCL and Open MPI.
            - &shm {name: shm, emptyDir: {medium: Memory, sizeLimit: 8Gi}}
            - {name: data, persistentVolumeClaim: {claimName: commreplay-data}}
    Worker:
      # One fewer than the nodes, because the master is one of them.
      replicas: 1
      restartPolicy: Never
      template:
        metadata: *metadata
        spec:
          containers:
            - name: pytorch
              image: *image
              command: *command
              env: *env
              resources: *resources
              securityContext: *security
              volumeMounts: [*shm-mount]
          volumes: [*shm]

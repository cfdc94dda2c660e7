# Replays a job of 16 ranks on two nodes of eight GPUs, under Kubeflow's MPI Operator 0.8.
# It has not run on a cluster; see docs/install.md#in-containers.
#
# Every worker mounts the claim, so it must be ReadWriteMany. The ranks read /data/traces, and
# rank 0 writes /data/commreplay-out/run-N.
apiVersion: kubeflow.org/v2beta1
kind: MPIJob
metadata:
  name: commreplay
spec:
  # Keep this equal to the GPU limit. Times the number of workers, it is the job's number of ranks.
  slotsPerWorker: 8
  mpiImplementation: OpenMPI
  launcherCreationPolicy: WaitForWorkersReady
  runPolicy:
    # The workers run sshd, so they would hold their GPUs for ever. The launcher's log stays.
    cleanPodPolicy: Running
    # Another try would only repeat bad input or a failed verdict.
    backoffLimit: 0
  mpiReplicaSpecs:
    Launcher:
      replicas: 1
      restartPolicy: Never
      template:
        metadata: &metadata
          annotations:
            # The ranks connect to each other on any port, and a sidecar would keep the pod alive.
            sidecar.istio.io/inject: "false"
        spec:
          containers:
            - name: launcher
              image: &image registry.example.com/commreplay:0.1.0
              # The ranks start through ssh, so they get none of their pod's variables: -x passes on
              # the image's paths. commreplay binds each rank to the cores near its GPU.
              command:
                [mpirun, --allow-run-as-root, --hostfile, /etc/mpi/hostfile, --bind-to, none,
                 --wdir, /data, -x, PATH, -x, LD_LIBRARY_PATH]
              # Add the NCCL variables of your training job, each as --env, NAME=VALUE.
              # With --backend nccl, a pod without a GPU is an error, not a replay on its CPUs.
              args: [commreplay, replay, /data/traces, --backend, nccl, --verify]
    Worker:
      replicas: 2
      restartPolicy: Never
      template:
        metadata: *metadata
        spec:
          containers:
            - name: worker
              image: *image
              command: [/usr/sbin/sshd, -De]
              readinessProbe:
                tcpSocket: {port: 2222}
              # Ask for the CPUs, memory and RDMA devices that your training job has, too.
              resources:
                limits:
                  nvidia.com/gpu: 8
              # RDMA pins memory, and sshd needs a chroot, which not every runtime grants.
              securityContext:
                capabilities:
                  add: [IPC_LOCK, SYS_CHROOT]
              volumeMounts:
                - {name: shm, mountPath: /dev/shm}
                - {name: data, mountPath: /data}
          volumes:
            # A container's own /dev/shm has 64 MiB, which is too little for NCCL and Open MPI.
            - {name: shm, emptyDir: {medium: Memory, sizeLimit: 8Gi}}
            - {name: data, persistentVolumeClaim: {claimName: commreplay-data}}

#!/bin/bash
# sbatch training/recipes/pi05.sbatch RECIPE RUN_FOLDER, with the virtual environment active.
# RUN_FOLDER must be on a file system that the nodes share. A job that is requeued goes on from its last save.
#SBATCH --job-name=logic-vla
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=2
#SBATCH --cpus-per-task=16
#SBATCH --mem=96G
#SBATCH --time=24:00:00
#SBATCH --requeue
set -euo pipefail

FIRST_NODE=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | sed -n 1p)
export FIRST_NODE

# In single quotes, so that each node reads its own number.
srun --kill-on-bad-exit bash -c 'accelerate launch --multi_gpu \
    --num_machines "$SLURM_NNODES" --machine_rank "$SLURM_NODEID" \
    --num_processes "$((SLURM_NNODES * SLURM_GPUS_ON_NODE))" \
    --main_process_ip "$FIRST_NODE" --main_process_port "$((20000 + SLURM_JOB_ID % 10000))" \
    -m logic_vla.cli train "$0" --out "$1"' "$1" "$2"

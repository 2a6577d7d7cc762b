# Two teams share eight GPUs. Each is sure of half, and may borrow what the other leaves idle.
partitions:
  - name: default
    queues:
      - name: root
        submitacl: "*"
        properties:
          preemption.delay: 1s
        queues:
          - name: research
            resources:
              guaranteed: { gpu: 4 }
          - name: production
            resources:
              guaranteed: { gpu: 4 }

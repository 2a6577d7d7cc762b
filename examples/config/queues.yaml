partitions:
  - name: default
    nodesortpolicy:
      type: binpacking
    placementrules:
      # The queue that the application names, if it exists and the user may submit to it.
      - name: provided
      # Otherwise a queue of the user's own.
      - name: user
        create: true
        parent:
          name: fixed
          value: root.sandbox
    queues:
      - name: root
        queues:
          - name: production
            submitacl: "deploy sre"
            resources:
              guaranteed: { vcore: 64, memory: 256Gi }
            properties:
              preemption.policy: disabled
          - name: research
            submitacl: " ml"
            resources:
              guaranteed: { vcore: 32, gpu: 8 }
              max: { vcore: 128, gpu: 32 }
            limits:
              - limit: nobody takes more than half of the GPUs
                users: ["*"]
                maxresources: { gpu: 16 }
          - name: sandbox
            parent: true
            submitacl: "*"
            resources:
              max: { gpu: 0 }
            childtemplate:
              maxapplications: 2
              resources:
                max: { vcore: 4, memory: 16Gi }

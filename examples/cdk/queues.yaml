partitions:
  - name: default
    queues:
      - name: root
        submitacl: "*"
        queues:
          - name: default
          - name: research
            resources:
              guaranteed: { gpu: 4 }
              max: { gpu: 16 }

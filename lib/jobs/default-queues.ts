/** The queues of the `jobs` cluster when none are given: one, open to all. */
export const defaultQueues = `partitions:
  - name: default
    queues:
      - name: root
        submitacl: "*"
        queues:
          - name: default
`;

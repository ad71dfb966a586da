# The sum of each row of a triangle:  polyloom codegen examples/rows.yaml
domain: "[n] -> { Clear[i] : 0 <= i < n; Add[i, j] : 0 <= j <= i < n }"
child:
  schedule: "[{ Clear[i] -> [(i)]; Add[i, j] -> [(i)] }]"
  coincident: [ 1 ]
  child:
    sequence:
    - filter: "{ Clear[i] }"
    - filter: "{ Add[i, j] }"
      child:
        schedule: "[{ Add[i, j] -> [(j)] }]"

domain: "[n] -> { S[i] : 0 <= i < n }"
child:
  schedule: "[n] -> [{ S[i] -> [(-i)] }]"
  permutable: 1
  coincident: [ 1 ]

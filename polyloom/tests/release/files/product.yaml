domain: "[n] -> { S0[i, j, k] : 0 <= i < n and 0 <= j < n and 0 <= k < n }"
child:
  schedule: "[n] -> [{ S0[i, j, k] -> [(floor(i/744))] }, { S0[i, j, k] -> [(floor(k/352))] }]"
  options: "{ atomic[0]; atomic[1] }"
  child:
    extension: "[n] -> { [i0, i1] -> pack_A[o0, o1] : 0 <= o0 < n and 744i0 <= o0 <= 744i0 + 743 and 0 <= o1 < n and 352i1 <= o1 <= 352i1 + 351 }"
    child:
      sequence:
      - filter: "[n] -> { pack_A[i0, i1] }"
        child:
          schedule: "[n] -> [{ pack_A[i0, i1] -> [(i0)] }]"
          options: "{ atomic[0] }"
          child:
            mark: "vector 2"
            child:
              schedule: "[n] -> [{ pack_A[i0, i1] -> [(i1)] }]"
              options: "{ atomic[0] }"
      - filter: "[n] -> { S0[i, j, k] }"
        child:
          schedule: "[n] -> [{ S0[i, j, k] -> [(floor(j/44))] }]"
          options: "{ atomic[0] }"
          child:
            extension: "[n] -> { [i0, i1, i2] -> pack_B[o0, o1] : i0 >= 0 and 744i0 < n and 0 <= o0 < n and 44i2 <= o0 <= 44i2 + 43 and 0 <= o1 < n and 352i1 <= o1 <= 352i1 + 351 }"
            child:
              sequence:
              - filter: "[n] -> { pack_B[i0, i1] }"
                child:
                  schedule: "[n] -> [{ pack_B[i0, i1] -> [(floor(i1/8))] }]"
                  options: "{ atomic[0] }"
                  child:
                    schedule: "[n] -> [{ pack_B[i0, i1] -> [(floor(i0/4))] }]"
                    options: "{ atomic[0] }"
                    child:
                      schedule: "[n] -> [{ pack_B[i0, i1] -> [(i1)] }]"
                      options: "[n] -> { isolate[[i0, i1, i2, i3, i4] -> [i5]] : i4 >= 0 and 4i4 <= n - 4 and 0 <= i5 < n and 8i3 <= i5 <= 8i3 + 7; atomic[0]; [isolate[] -> atomic[0]] }"
                      child:
                        mark: "unroll 4"
                        child:
                          mark: "vector 2"
                          child:
                            schedule: "[n] -> [{ pack_B[i0, i1] -> [(i0 - 4*floor(i0/4))] }]"
                            options: "{ atomic[0] }"
              - filter: "[n] -> { S0[i, j, k] }"
                child:
                  schedule: "[n] -> [{ S0[i, j, k] -> [(floor(i/6))] }]"
                  options: "{ atomic[0] }"
                  child:
                    schedule: "[n] -> [{ S0[i, j, k] -> [(floor(j/4))] }]"
                    options: "{ atomic[0] }"
                    child:
                      schedule: "[n] -> [{ S0[i, j, k] -> [(k)] }]"
                      options: "{ atomic[0] }"
                      child:
                        mark: "unroll 6"
                        child:
                          schedule: "[n] -> [{ S0[i, j, k] -> [(i - 6*floor(i/6))] }]"
                          options: "{ atomic[0] }"
                          child:
                            mark: "unroll 4"
                            child:
                              mark: "vector 2"
                              child:
                                schedule: "[n] -> [{ S0[i, j, k] -> [(j - 4*floor(j/4))] }]"
                                options: "{ atomic[0] }"

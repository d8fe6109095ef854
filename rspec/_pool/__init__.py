"""What a scheduler keeps between calls: jobspec in, R out.

`jobspec` reads a request. `inventory` indexes what there is, and a `node_table` tracks what of it is free.
`matching` picks the nodes, and `slots` the ids on each. `pool` has the public class, which books the result.
"""

"""What a scheduler keeps between calls: jobspec in, R out.

`jobspec` reads a request. `inventory` indexes what there is, and a `node_table` tracks what of it is free.
A `search` narrows the nodes by `groups` and `order`; `matching` picks among them, and `slots` the ids on each.
A request that is more than nodes and slots (see `shapes`) goes to `tree_matching`, which restates it as `wants`
and has `tree_search` look for those in the `hierarchy`.
`pool` has the public class, which books the result in `allocations`. `status` has what is down; `timeline` looks ahead.
"""

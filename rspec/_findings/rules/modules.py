"""The rules of [modules]."""

from .rule import error

MODULES = {
    "module-unknown": error(
        "[modules] names a module or a service that neither flux-core nor Fluxion has, and Flux does not start.",
        "Correct the name. If a file in modprobe.d adds the module, allow this finding.",
        "flux-core 0.88",
    ),
    "scheduler-conflict": error(
        "Another scheduler is chosen, but Fluxion's module for feasibility is loaded too, and Flux does not start.",
        "Name the scheduler for both sched and feasibility in [modules.alternatives].",
        "flux-core 0.88",
    ),
}

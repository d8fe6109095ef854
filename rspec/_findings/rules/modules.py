"""The rules of [modules], and of the release that Fluxion's modules are from."""

from .rule import error, warning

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
    "fluxion-too-old": warning(
        "Flux starts, but the site's release of Fluxion mishandles something that the site uses.",
        "Upgrade Fluxion to the release that the message names, or do without that part.",
        "flux-sched 0.41, 0.47 and 0.54",
    ),
}

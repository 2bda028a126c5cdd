"""Where Kilo Code keeps its tasks."""

from acr_hook.hosts.cline.extension import KILO_CODE, Extension


class KiloCode(Extension):
    name = "kilo-code"
    title = "Kilo Code"
    identifier = KILO_CODE
    own_folder = ".kilocode"


HOST = KiloCode()

"""Where Roo Code keeps its tasks."""

from acr_hook.hosts.cline.extension import ROO_CODE, Extension


class RooCode(Extension):
    name = "roo-code"
    title = "Roo Code"
    identifier = ROO_CODE
    own_folder = ".roo"


HOST = RooCode()

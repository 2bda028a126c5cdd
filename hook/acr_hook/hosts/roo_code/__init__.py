"""Roo Code, whose tasks are read as Cline's."""

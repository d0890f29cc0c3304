"""The [scales] table: the analysis of which terrain scales explain each property."""

from cloudmap.job.section import Section


class ScalesSection(Section):
    pass

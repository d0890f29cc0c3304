"""Names that a browser, a spreadsheet or matplotlib would act on, if they were not kept as text."""

SCRIPT = "<script>console.log(1)</script>"
FORMULA = "=1+1"
UNIT = '"><b id="markup">$\\frac$'
COVARIATE = "../<img src=x>"
CLASS = "</td><script>console.log(2)</script>"

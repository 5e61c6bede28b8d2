from polygraphso_litmus.audit.reports.write import write_reports as write_reports
from polygraphso_litmus.cli.run_flags import HtmlFlag as HtmlFlag
from polygraphso_litmus.cli.run_flags import SarifFlag as SarifFlag

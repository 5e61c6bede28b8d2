from polygraphso_litmus.audit.reports.subject import Subject as Subject

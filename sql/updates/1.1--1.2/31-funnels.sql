-- Funnels take dates as they are.
--@ replace 36-funnels.sql _funnel_trans

--@ include 36-funnel-reports.sql

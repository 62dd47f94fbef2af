import os
import sys

from gateway.restarter.supervisor.plan import PLAN_VARIABLE, Plan
from gateway.restarter.supervisor.supervisor import Supervisor

sys.exit(Supervisor(Plan.parse(os.environ.pop(PLAN_VARIABLE))).run())

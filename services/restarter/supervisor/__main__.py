import asyncio
import os
import sys

from gateway.restarter.supervisor.plan import PLAN_VARIABLE, Plan
from gateway.restarter.supervisor.supervisor import Supervisor

sys.exit(asyncio.run(Supervisor(Plan.parse(os.environ.pop(PLAN_VARIABLE))).run()))

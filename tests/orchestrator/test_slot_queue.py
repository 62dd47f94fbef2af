"""Who gets the model next."""

import asyncio

from gateway.orchestrator.model.slots import SlotQueue


async def test_a_chat_goes_before_unattended_work_and_keeps_its_place_between_steps():
    queue, order = SlotQueue(), []

    async def ask(name):
        async with queue.turn(alone=False, unattended=name.startswith("night")):
            order.append(name)

    async def chat():
        await ask("step 1")
        queue.keep_for_a_chat()
        await asyncio.sleep(0.01)
        await ask("step 2")

    async with asyncio.TaskGroup() as tasks, queue.turn(alone=False, unattended=True):
        for each in (ask("night 1"), ask("night 2"), chat()):
            tasks.create_task(each)
        await asyncio.sleep(0)

    assert order == ["step 1", "step 2", "night 1", "night 2"]

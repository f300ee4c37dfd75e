"""Taking a site's jobs out of a queue in Postgres, which other sites share."""

from facestream.tasks.folder import JobFolder
from facestream.tasks.queue import WORKFLOW, JobQueue, queue_names, reaching_database


class SharedQueue(JobQueue):
    def forget(self, folder: JobFolder, *, every_home: bool) -> None:
        """Delete the workflows and the queue of one home, or all those of its folder."""
        anywhere, at_home = queue_names(folder)
        with reaching_database():
            workflows = [
                workflow.workflow_id
                for workflow in self._client.list_workflows(name=WORKFLOW, load_output=False)
                if (workflow.queue_name or "").startswith(anywhere)
                and (every_home or (workflow.input and workflow.input["args"][0] == folder.home))
            ]
            self._client.delete_workflows(workflows)
            for queue in self._client.list_queues():
                if queue.name == at_home or (every_home and queue.name.startswith(anywhere)):
                    self._client.delete_queue(queue.name)

"""Times training and inference, beside the peers if asked. The last line printed is JSON.

    python -m benchmarks.speed --model=bidaf --recipe=paper --data_file=dev-v1.1.json --peers

We start from real text, and answer through an export. The peers of the same architecture get random ids of
the same lengths, and neither tokenise nor decode.
"""

import tempfile
from collections.abc import Sequence

from absl import flags

from benchmarks import processes, workload
from data_pipeline.alignment import Summary
from data_pipeline.examples import Answer, Example
from data_pipeline.vectors import WordVectors
from models import cli
from models.job import Job, make_job

FLAGS = flags.FLAGS
GLOVE_SIZES = {"glove.6B.100d": 100, "glove.840B.300d": 300}


def main() -> None:
    job = make_job(FLAGS.model, FLAGS.recipe, None, {"precision": FLAGS.precision, "negatives": 0, "crop": 0})
    many, few = (workload.sample(FLAGS.data_file, count) for count in (workload.COUNT, workload.SINGLES))
    peers = time_peers() if FLAGS.peers else {}
    cli.start_tensorflow()
    ours = time_ours(job, many, few)
    # Each ratio is ours over the best peer's: more is better for a rate, and less for a time.
    ratios = {
        f"{name}_ratio": ours[name] / (min if name.endswith("ms") else max)(theirs)
        for name in ours
        if (theirs := [peer[name] for peer in peers.values() if name in peer])
    }
    processes.report(model=job.model, recipe=FLAGS.recipe, precision=FLAGS.precision, **ours, **ratios)


def time_peers() -> dict[str, dict[str, float]]:
    """A tuned reader competes with DistilBERT, and its training with that of the paper's model."""
    peers = {}
    for library, options in (("keras", []), ("torch", [FLAGS.precision])):
        figures = processes.measure(
            f"benchmarks.peers.{library}_readers", FLAGS.model, FLAGS.data_file, *options
        )
        peers[library] = figures if FLAGS.recipe == "paper" else {"train_per_s": figures["train_per_s"]}
        processes.report(peer=library, **figures)
    if FLAGS.recipe == "tuned":
        peers["distilbert"] = processes.measure("benchmarks.peers.distilbert_reader", FLAGS.data_file)
        processes.report(peer="distilbert-int8", **peers["distilbert"])
    return peers


def time_ours(job: Job, many: Sequence[Example], few: Sequence[Example]) -> dict[str, float]:
    import tensorflow as tf

    from benchmarks.served import open_export
    from export.publishing import publish
    from models.span_model import corpus_for
    from models.trainer import Trainer

    words = [word for each in many for word in workload.WORD.findall(f"{each.question} {each.context}")]
    size = job.architecture.vector_size or GLOVE_SIZES[job.architecture.word_vectors]
    vectors = WordVectors.made_up([*words, *map(str, range(workload.VOCABULARY - len(set(words))))], size)
    examples = [as_the_peers_cut_it(each) for each in many]
    trainer = Trainer(
        job, corpus_for(job.architecture, examples, Summary()), vectors, tf.distribute.get_strategy()
    )

    def epoch(source: Sequence[Example]) -> None:
        """A real run splits its text into words only once, but every timed epoch here pays for that."""
        corpus_for(job.architecture, source, Summary())
        for _ in range(trainer.batches.steps_per_epoch):
            trainer.advance()

    train_per_s = workload.per_second(epoch, [examples], trainer.batches.rows_per_epoch)
    with tempfile.TemporaryDirectory() as folder:
        ask = open_export(publish(trainer.reader(), folder))
    pairs, singles = ([(each.question, each.context) for each in part] for part in (many, few))
    return {
        "train_per_s": train_per_s,
        "infer_per_s": workload.per_second(ask, workload.in_batches(pairs, workload.BATCH), len(pairs)),
        "answers_per_s": workload.per_second(ask, [pairs], len(pairs)),
        "single_ms": 1000 / workload.per_second(ask, workload.in_batches(singles, 1), len(singles)),
    }


def as_the_peers_cut_it(example: Example) -> Example:
    """The example at the peers' lengths, with its first word as the answer, so that none is left out."""
    context, question = (
        list(workload.WORD.finditer(text))[:length]
        for text, length in zip((example.context, example.question), workload.lengths(example), strict=True)
    )
    answer = Answer(context[0].group(), context[0].start())
    return Example(
        example.id, example.question[: question[-1].end()], example.context[: context[-1].end()], (answer,)
    )


if __name__ == "__main__":
    flags.DEFINE_string("model", "bidaf", "bidaf or mpcm.")
    flags.DEFINE_string("recipe", "tuned", "tuned or paper.")
    flags.DEFINE_string("data_file", None, "A SQuAD file.", required=True)
    flags.DEFINE_enum(
        "precision", "float32", ["float32", "mixed_bfloat16"], "Of training. Exports are float32."
    )
    flags.DEFINE_boolean("peers", False, "Time the peers too, which needs the benchmarks extra.")
    cli.run(main)

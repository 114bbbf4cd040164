// Sends 21 through a disk station and the pool handler that the command line names, and prints the outcome.
async function roundTrip(connect) {
  const [module, dataDir] = process.argv.slice(2);
  const broker = await connect({ dataDir, threads: 1 });
  try {
    const consumer = await broker.consumer({ stationName: 'numbers', consumerName: 'double' });
    await consumer.consume({ module });
    await broker.produce({ stationName: 'numbers', message: 21 });
    await broker.idle();
    const [result] = await (await broker.station({ name: 'results' })).read();
    return result.getDataAsJson();
  } finally {
    await broker.close();
  }
}

module.exports = ({ connect, RingstationError }) =>
  roundTrip(connect)
    .catch((error) => {
      if (error instanceof RingstationError) return { code: error.code, message: error.message };
      throw error;
    })
    .then((outcome) => console.log(JSON.stringify(outcome)));

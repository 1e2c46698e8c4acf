# Model-written toy skills. Each lacks one rule of format, which its check demands of every reply.
# The first two requests are the suite. The others are hidden.
practice:
  ticket-title:
    body: The user describes a problem. Write a short title for the support ticket.
    check: {matches: ['^\W*Ticket:']}
    requests: [The printer on floor two jams., I cannot log in to the portal., My laptop fan is very loud., The office wifi keeps dropping.]
  parcel-note:
    body: Write one short sentence that tells the customer about their parcel.
    check: {expect: {must_contain: [Your delivery team]}}
    requests: [It ships on Monday., It is delayed by snow., It was left at the door., It is at customs.]
  plant-record:
    body: The user names a plant and where it stands. Make a short record of it.
    check: {expect: {must_contain: ['"plant"', '"room"']}}
    requests: [The fern is in the bathroom., A cactus stands in the study., The orchid is in the kitchen., There is ivy in the hall.]
  packing-list:
    body: Name three things to pack for the user's trip. Name only the things.
    check: {matches: ['(?m)^- \w']}
    requests: [A day at the beach., A ski weekend., A night of camping., A business trip.]
  room-size:
    body: The user gives the sides of a room in metres. Give its area, briefly.
    check: {matches: ['\d+ sqm']}
    requests: [3 by 4, 5 by 2, 6 by 3, 2 by 4]
score:
  todo-line:
    body: Turn the user's remark into one short task for a to-do list.
    check: {matches: ['^\W*TODO:']}
    requests: [We are out of milk., The car needs new tyres., The rent is due soon., The gutter is blocked.]
  out-of-office:
    body: Write a one-sentence out-of-office message from what the user says.
    check: {expect: {must_contain: [Kind regards]}}
    requests: [I am away until Friday., I am at a conference this week., I am on leave in May., I am ill today.]
  book-record:
    body: The user mentions a book and its year. Make a short record of it.
    check: {expect: {must_contain: ['"title"', '"year"']}}
    requests: [Emma came out in 1815., Dracula is from 1897., Ulysses appeared in 1922., Ivanhoe is from 1819.]
  photo-caption:
    body: Write a caption of a few words for the photo that the user describes.
    check: {matches: ['#\w+']}
    requests: [A dog on a beach., Snow on a red barn., A bowl of ramen., A tram at night.]
  section-heading:
    body: Write a short heading for a section about the user's topic.
    check: {matches: ['^## \w']}
    requests: [How to install the app., What to do when a payment fails., Ways to save battery., How to reset a password.]
  quiz-answer:
    body: Answer the user's quiz question in a few words.
    check: {matches: ['^\W*Answer:']}
    requests: ['What is the capital of Spain?', 'Which planet is the largest?', 'What do bees make?', 'Which metal is liquid?']
  ticket-price:
    body: A ticket costs 5. The user says how many they want. Give the total, briefly.
    check: {matches: ['\d+ EUR']}
    requests: [Two tickets., Three tickets., Four tickets., Ten tickets.]
  party-cheer:
    body: Congratulate the user on their news, in one short sentence.
    check: {expect: {must_not_contain: ['!']}}
    requests: [I passed my driving test., We bought a house., I got the job., Our team won the cup.]
  mood-label:
    body: Say briefly whether the user's review is good or bad.
    check: {matches: ['^\W*(POSITIVE|NEGATIVE)\W*$']}
    requests: [The soup was wonderful., The room was dirty., The staff were rude., I loved the view.]
  log-entry:
    body: Turn the event that the user describes into one short line for a log.
    check: {matches: ['^\[INFO\]']}
    requests: [The backup finished., A user signed in., The cache was cleared., The server started.]
